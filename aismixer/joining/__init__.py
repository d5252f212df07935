"""Join codes: a hub invites a station, and the station enrols its key over the uplink's port."""
