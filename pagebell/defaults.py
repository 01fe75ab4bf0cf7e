"""Default sizes of the roles, shared by the service, its flags and the checks that a command runs itself."""

DEFAULT_SLOTS = 256
DEFAULT_TABS = 4
DEFAULT_BATCH = 200
