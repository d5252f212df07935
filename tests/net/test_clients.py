from ipaddress import ip_network

from aismixer.net.clients import ClientTable


def table_of(clients, **options):
    """A full table, and the list of the clients that it has put out."""
    put_out = []
    table = ClientTable(put_out.append, limit=len(clients), **options)
    for client in clients:
        assert table.make_room()
        table.add(client)
    return table, put_out


def test_the_longest_idle_client_gives_way():
    table, put_out = table_of("abc")
    table.touch("a")
    assert table.make_room()
    assert (put_out, list(table)) == (["b"], ["c", "a"])


def test_a_newcomer_is_refused_unless_a_client_can_give_way():
    has_hung_up = set()
    table, put_out = table_of("abc", can_evict=[has_hung_up.__contains__])
    assert not table.make_room() and (put_out, len(table)) == ([], 3)
    has_hung_up.update("bc")
    assert table.make_room() and put_out == ["b"]


def test_a_client_that_has_left_is_forgotten_and_not_disconnected():
    table, put_out = table_of("ab")
    for client in table:
        table.remove(client)
    table.remove("a")
    table.touch("a")
    assert (put_out, list(table)) == ([], [])


def test_a_new_allow_list_puts_out_the_rest_but_no_client_of_a_unix_socket():
    put_out = []
    table = ClientTable(lambda client: (put_out.append(client), table.remove(client)))
    for client, ip in {"kept": "127.0.0.1", "lost": "127.0.0.2", "unix": None}.items():
        table.add(client, ip)
    table.enforce(None)
    assert put_out == []
    table.enforce((ip_network("127.0.0.1"),))
    assert (put_out, list(table)) == (["lost"], ["kept", "unix"])
    table.enforce(())
    assert list(table) == ["unix"]
