"""What PTX offers: instructions, special registers, targets and their hardware."""
