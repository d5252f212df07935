# Alert rules for Prometheus. Name this file under rule_files, and scrape each mixer's /metrics in a
# job named aismixer. The manual's page on alerts describes each rule.
groups:
  - name: aismixer
    rules:
      - alert: AismixerGone
        expr: up{job="aismixer"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The mixer at {{ $labels.instance }} does not answer"
          description: "Check its power and its link, and then `systemctl status aismixer`."

      - alert: AismixerNotScraped
        expr: absent(up{job="aismixer"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus scrapes no mixer"
          description: "Add a scrape job named aismixer, or change that name in these rules."

      - alert: AismixerRestarting
        expr: resets(aismixer_uptime_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "The mixer at {{ $labels.instance }} keeps restarting"
          description: "`journalctl -u aismixer` says why."

      - alert: AismixerFault
        expr: aismixer_verdict{verdict="fault"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Something is down on the mixer at {{ $labels.instance }}"
          description: "`sudo aismixer doctor` on that machine says what to do."

      - alert: AismixerNeedsALook
        expr: aismixer_verdict{verdict="check"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The mixer at {{ $labels.instance }} is losing messages, or may be"
          description: "`sudo aismixer doctor` on that machine says what to do."

      - alert: AismixerInputDown
        expr: aismixer_input_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Input {{ $labels.input }} at {{ $labels.instance }} is down"
          description: "`sudo aismixer doctor` on that machine says what to do."

      - alert: AismixerStationDown
        expr: aismixer_station_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Station {{ $labels.station }} of {{ $labels.instance }} is down"
          description: "Check its power and its link, and then run `sudo aismixer doctor` on it."

      - alert: AismixerDestinationDown
        expr: aismixer_destination_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Destination {{ $labels.destination }} at {{ $labels.instance }} is down"
          description: "`sudo aismixer doctor` on that machine says what to do."

      - alert: AismixerServiceDown
        expr: aismixer_service_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Service {{ $labels.service }} at {{ $labels.instance }} is down"
          description: "`sudo aismixer doctor` on that machine says what to do."

      - alert: AismixerHubDown
        expr: aismixer_hub_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Hub {{ $labels.hub }} is down, as {{ $labels.instance }} sees it"
          description: "Start it again, or run `sudo aismixerctl forget` with its name if it is retired."

      # The verdict shows no loss while anything is down, so these two look at the drops themselves.
      # They list the reasons for which a good message is lost.
      - alert: AismixerInputLosing
        expr: >-
          increase(aismixer_input_dropped_total{reason=~"kernel|no_route|stale_data|too_many_clients"}[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Input {{ $labels.input }} at {{ $labels.instance }} is losing messages"
          description: "They are dropped as {{ $labels.reason }}."

      - alert: AismixerDestinationLosing
        expr: >-
          increase(aismixer_destination_dropped_total{reason=~"backlog_full|buffer_full|connection_lost|lossy_link|not_connected|refused|rejected|send_buffer_full|spool_damaged|spool_full|too_large|too_many_clients|too_old|unreachable|unresolved"}[2m]) > 0
          unless ignoring (reason) aismixer_destination_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Destination {{ $labels.destination }} at {{ $labels.instance }} is losing messages"
          description: "They are dropped as {{ $labels.reason }}."

      # A backlog is meant to grow during an outage, and to shrink once the link is back.
      - alert: AismixerStationBacklogGrowing
        expr: deriv(aismixer_station_backlog[10m]) > 0 and aismixer_station_backlog > 0 and aismixer_station_up == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of station {{ $labels.station }} of {{ $labels.instance }} keeps growing"
          description: "Its link is too slow for what it hears. Speed it up, or give it a filter."

      - alert: AismixerUplinkBacklogGrowing
        expr: deriv(aismixer_destination_backlog[10m]) > 0 and aismixer_destination_backlog > 0 and aismixer_destination_up == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The backlog of {{ $labels.destination }} at {{ $labels.instance }} keeps growing"
          description: "Its link is too slow for what it hears. Speed it up, or give it a filter."

      - alert: AismixerReloadRefused
        expr: aismixer_reload_refused == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The mixer at {{ $labels.instance }} has refused its config"
          description: "It runs on the old one, and may not start again. Run `sudo aismixer check`."
