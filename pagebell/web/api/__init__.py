"""The REST API. Its handlers translate between JSON and `pagebell.operations`, and decide nothing."""
