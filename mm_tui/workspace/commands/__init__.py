"""What commands do to the project's files, on the disk or in a view."""
