"""A shop's assistant. It finds the policy that a question is about, and has a model answer from it."""

from openai import OpenAI

INSTRUCTIONS = "You help the customers of a kitchen shop. Answer in one sentence, from the policy alone."
POLICIES = {
    "refund": "Refunds take 5 days, and go back to your card.",
    "return": "You can return an unused item within 30 days.",
    "exchange": "Exchanges are free, for any size or colour.",
    "damaged": "Send a photo of a damaged item, and we replace it.",
    "receipt": "Your order number serves as the receipt.",
    "gift": "A gift can be swapped for a voucher.",
    "sale": "Sale items can be exchanged, but not refunded.",
    "warranty": "The warranty lasts 2 years.",
    "label": "We email a prepaid label.",
    "cancel": "You can cancel until the order is packed.",
    "delivery": "Delivery takes 3 days.",
    "express": "Express costs 9 euros, and comes the next day.",
    "abroad": "We ship to every country of the EU.",
    "track": "The tracking link is in your email.",
    "postage": "Postage is free above 50 euros.",
    "address": "You can change the address until dispatch.",
    "weekend": "Parcels come on Saturdays, but not on Sundays.",
    "locker": "We deliver to any parcel locker.",
    "lost": "We resend a parcel that is 10 days late.",
    "signature": "Only knives need a signature.",
    "vat": "Prices include 20% VAT.",
    "invoice": "Invoices are under Orders in your account.",
    "paypal": "We take PayPal and cards.",
    "instalment": "Orders above 200 euros can be paid in 3 instalments.",
    "voucher": "A voucher is valid for 12 months.",
    "password": "Reset your password from the sign-in page.",
    "newsletter": "Every newsletter has a link to unsubscribe.",
    "delete": "We delete your account within 7 days of your request.",
}
NO_POLICY = "I do not know, so I will pass this on to a colleague."


def ask(question):
    policy = next((text for topic, text in POLICIES.items() if topic in question.lower()), NO_POLICY)
    with OpenAI() as client:
        reply = client.chat.completions.create(
            model="gpt-4.1-mini",
            messages=[
                {"role": "system", "content": INSTRUCTIONS},
                {"role": "user", "content": f"Policy: {policy}\nQuestion: {question}"},
            ],
        )
    return reply.choices[0].message.content
