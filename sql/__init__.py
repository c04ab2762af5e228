"""Every view, a file each."""
