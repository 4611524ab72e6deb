"""What V4V keeps on disk, and how it gets there whole."""
