"""What the receivers hear, as a picture: vessels, their tracks, and coverage. No I/O."""
