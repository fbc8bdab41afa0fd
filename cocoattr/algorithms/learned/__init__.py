"""The `learned` strategy: predict, buy one vote at a time, fill pages. See docs/method.md."""
