from assistant import ask


def test_vat():
    assert "20%" in ask("Is VAT included?")


def test_invoice():
    assert "Orders" in ask("Where is my invoice?")


def test_paypal():
    assert "PayPal" in ask("Do you take PayPal?")


def test_instalments():
    assert "200 euros" in ask("Can I pay in instalments?")


def test_voucher():
    assert "12 months" in ask("When does my voucher expire?")


def test_password():
    assert "sign-in page" in ask("I forgot my password.")


def test_newsletter():
    assert "unsubscribe" in ask("Stop the newsletter.")


def test_deletion():
    assert "7 days" in ask("Please delete my account.")


def test_unknown_topic():
    assert "colleague" in ask("Do you sharpen knives?")


def test_other_words_for_refund():
    assert "5 days" in ask("When do I get my money back?")
