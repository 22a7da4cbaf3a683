"""Where each pointer of the enclave may lead: an inclusion-based points-to analysis."""
