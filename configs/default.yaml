# The default model: a trained LSI layer, the network, the kNN head and a learnt blend.
# A config holds only what differs from the defaults, so this one is empty. See docs/settings.md.
