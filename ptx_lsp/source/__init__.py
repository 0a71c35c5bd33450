"""Text as editors and disks hold it. Knows no PTX."""
