from aismixer.demo.messages import position_report


def report(lat, second):
    return position_report(211000001, lat, 10, 10, 0, second).sentences("A", 0)[0]


def test_a_reload_keeps_an_unchanged_filters_intervals_and_applies_a_changed_one(mixer, sink):
    out = sink()

    def config(nm):
        return f"""
        position: {{lat: 54, lon: 10}}
        forwarders:
          - {{id: out, host: 127.0.0.1, port: {out.port}, tags: false,
              filter: {{within_nm: {nm}, min_interval: 3600}}}}
        """

    mixer.configure(config(30)).start()
    mixer.deliver(report(55, 0), report(54, 1))
    mixer.reload(config(30))
    mixer.deliver(report(54, 2))
    mixer.reload(config(90))
    mixer.deliver(report(55, 3))
    assert out.wait(2) == [report(54, 1), report(55, 3)]
    assert mixer.row("udp:out")["drops"] == {"filter_distance": 1, "filter_interval": 1}
