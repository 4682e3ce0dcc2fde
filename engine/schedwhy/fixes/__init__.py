"""The search for the smallest changes that place a pod, and their proof."""
