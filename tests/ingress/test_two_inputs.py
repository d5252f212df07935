from tests.support.ais import sentence
from tests.support.net import free_port


def test_one_socket_sending_a_group_to_two_inputs_completes_it_on_both(write, start, sink, sender):
    ports, outs = [free_port(), free_port()], [sink(), sink()]
    config = f"""
    udp_inputs:
      - {{id: a, listen_ip: 127.0.0.1, listen_port: {ports[0]}}}
      - {{id: b, listen_ip: 127.0.0.1, listen_port: {ports[1]}}}
    forwarders:
      - {{id: a, host: 127.0.0.1, port: {outs[0].port}}}
      - {{id: b, host: 127.0.0.1, port: {outs[1].port}}}
    routing:
      zones: {{a: {{include: [udp:a]}}, b: {{include: [udp:b]}}}}
      routes: [{{name: a, from_zone: a, to: [udp:a]}}, {{name: b, from_zone: b, to: [udp:b]}}]
    """
    start("run", "--config", write(config))
    receiver = sender()
    for ordinal in (1, 2):
        # The single shows that the fragment before it has been taken in.
        lines = sentence(f"2,{ordinal},1,A,5,0") + sentence(f"1,1,,A,{ordinal},0")
        for port, out in zip(ports, outs, strict=True):
            receiver.sendto(lines, ("127.0.0.1", port))
            out.wait(ordinal)
    assert [len(out.wait(4)) for out in outs] == [4, 4]
