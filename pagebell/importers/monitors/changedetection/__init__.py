"""Read a backup zip or a data folder of changedetection.io, in the old layout or the new."""
