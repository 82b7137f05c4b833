# For network_back: the same as network.
{}
