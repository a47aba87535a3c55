"""What a testing programme does after its first calibration."""
