# After an edit:   sudo systemctl reload aismixer
# To check first:  sudo aismixer check
# Nothing flows?   sudo aismixer doctor
#
# As it stands, this file sends nothing off the machine. To use an example, remove the "# "
# before each of its lines, and put in your own addresses.

station_id: null          # The s: tag on what goes out. With null, each input names itself.
verify_checksums: true
assembly: guarded         # Never join the fragments of two different messages.
g_id_digits: 9            # Some readers hold a TAG group id in 32 bits.
dedup: {key: payload}     # A message that two receivers hear goes out once.

udp_inputs:
  # Feeders send here, and so can an SDR decoder on this machine.
  - {id: local, listen_ip: 127.0.0.1, listen_port: 17778}
  # A receiver on the network. The firewall follows allow_from.
  # - {id: roof, listen_ip: 0.0.0.0, listen_port: 17779, allow_from: [192.0.2.0/24]}
  # Add `expect_within: 10m` to an input, and a longer silence is a fault.

forwarders:
  # AISHub and MarineTraffic each give you a host and a port. They want bare sentences.
  # - {id: aishub, host: aishub.example.net, port: 2345, tags: false, own_ship: as_vdm}
  # - {id: marinetraffic, host: marinetraffic.example.net, port: 5321, tags: false}
  # A chart plotter, such as OpenCPN. It gets the receiver's GPS too, if there is any.
  # - {id: plotter, host: 192.0.2.20, port: 10110, tags: false, pass_through: ["*"]}
  # Your own hub, encrypted. What is heard during an outage is kept, and delivered afterwards.
  # `sudo aismixer keys show`, run on the hub, prints its key.
  # - id: hub
  #   type: uplink
  #   host: hub.example.net
  #   port: 19999
  #   station_id: pier_4
  #   remote_public_key: HUB_KEY

# To be a hub, on a TCP port. Let each station in with: sudo aismixer keys authorize NAME KEY
# Turn on the archive too, since that is where stations' late messages go.
# uplink_inputs:
#   - {listen_ip: 0.0.0.0, listen_port: 19999}

# To be one of several hubs that send each message once between them. It needs python3-redis.
# cluster: {name: port, url: "redis://192.0.2.5:6379"}

# A dAISy or em-trak on USB needs no setting. Name any other serial receiver here.
# feeder:
#   input: {port: /dev/serial/by-id/usb-example, baudrate: auto}

# An RTL-SDR dongle on USB, decoded by the package rtl-ais.
# sdr: {use: always, gain: auto, ppm: 0}

# Record all that is heard, for `sudo aismixer export` and `aismixerctl history`.
# archive: {keep: 30d, max_size: 2GB}

# Be told when something breaks. Put one Apprise URL a line in keys/alert-urls, with mode 600 and
# the owner aismixer, and try them with: sudo aismixer alerts test
# alerts: {urls_file: keys/alert-urls, after: 60}

# A status page.
# http: {listen_ip: 127.0.0.1, listen_port: 8080}

# The set-up page, at https://ADDRESS:8443. First run: sudo aismixer admin --set-password
# admin: {listen_ip: 0.0.0.0, allow_from: [192.168.0.0/16]}

# For aismixerctl, which root and the group aismixer-admin may use.
control:
  unix: {enabled: true}
