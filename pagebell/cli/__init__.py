"""The command line. `main.py` lists the commands, and loads only the one that is asked for."""
