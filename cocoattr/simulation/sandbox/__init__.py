"""A local stand-in for MTurk and Prolific: their APIs, a worker site, and faults on demand.

It keeps everything in memory and shares no code with the adapters, fee arithmetic included, so
agreement between its books and ours means something.
"""
