"""What long jobs share: their folders, fingerprints, processes and progress."""
