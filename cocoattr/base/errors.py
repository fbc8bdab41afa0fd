class UserError(Exception):
    """A mistake that the user can mend. Its message is shown as it is, with no traceback."""
