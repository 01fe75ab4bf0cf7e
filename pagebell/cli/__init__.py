"""The command line. Commands import their operations when they run, so that `--help` stays quick."""
