from assistant import ask


def test_delivery_time():
    assert "3 days" in ask("When is the delivery?")


def test_express():
    assert "9 euros" in ask("How much is express?")


def test_abroad():
    assert "EU" in ask("Do you ship abroad?")


def test_tracking():
    assert "email" in ask("How do I track my parcel?")


def test_free_postage():
    assert "50 euros" in ask("Do I pay postage?")


def test_new_address():
    assert "until dispatch" in ask("I gave the wrong address.")


def test_weekend():
    assert "Saturdays" in ask("Do parcels come at the weekend?")


def test_locker():
    assert "locker" in ask("Can it go to a locker?")


def test_lost_parcel():
    assert "resend" in ask("My parcel is lost.")


def test_signature():
    assert "knives" in ask("Do you need my signature?")
