"""What every algorithm shares: settings, the loop, the folder, logging and ranks."""
