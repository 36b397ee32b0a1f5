from assistant import ask


def test_refund_time():
    assert "5 days" in ask("How long does a refund take?")


def test_return_window():
    assert "30 days" in ask("Can I return a pan?")


def test_exchange():
    assert "free" in ask("What does an exchange cost?")


def test_damaged_item():
    assert "photo" in ask("My pot came damaged.")


def test_lost_receipt():
    assert "order number" in ask("I have no receipt.")


def test_gift():
    assert "voucher" in ask("I do not like my gift.")


def test_sale_item():
    assert "not refunded" in ask("I bought it in the sale.")


def test_warranty():
    assert "2 years" in ask("Is there a warranty?")


def test_label():
    assert "prepaid" in ask("Who pays for the label?")


def test_cancel():
    assert "packed" in ask("Can I cancel my order?")
