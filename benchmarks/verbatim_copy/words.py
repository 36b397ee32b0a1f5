"""Concrete English words with one spelling on both sides of the Atlantic and no common homophone."""

_LIST = """
acorn almond anchor ankle apple apron arrow attic autumn avocado badger bakery balcony bamboo banana basket beacon
beaver bicycle biscuit blanket blossom bottle bracelet bridge bubble bucket butter button cabin cactus camel camera
candle canyon carpet castle cavern cherry chimney cinnamon circus cliff cloud clover coconut comet compass copper
cotton cradle crayon cricket crystal curtain cushion daisy diamond dolphin donkey dragon eagle elbow engine envelope
falcon feather fence fiddle finger flannel forest fossil fountain galaxy garden garlic giraffe glacier glove granite
guitar hammer hammock harvest hazel helmet honey horizon iceberg island ivory jacket jaguar jigsaw jungle kettle
kitchen kitten ladder lagoon lantern lemon leopard library lizard lobster magnet mango maple marble meadow melon
mirror mitten monkey mountain muffin museum mushroom napkin needle noodle notebook ocean olive onion orchard ostrich
otter oyster paddle palace panda parrot peanut pebble pelican pencil penguin pepper piano pillow planet pocket
potato pumpkin puzzle pyramid rabbit radish rainbow ribbon river rocket saddle salmon sandal shadow shovel silver
spider spinach sponge squirrel statue summer sunset teapot temple thunder ticket tiger timber tomato tractor trumpet
tulip tunnel turtle umbrella valley velvet village violin volcano wagon wallet walnut walrus whistle willow window
winter wizard yellow zebra zipper
"""

WORDS = tuple(_LIST.split())
