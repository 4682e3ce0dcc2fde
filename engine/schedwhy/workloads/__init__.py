"""Controllers, simulated: workloads become pods, and pods go through the cycle."""
