"""Host code as the body of a bundle: inlined, simplified, and with its use of memory sorted."""
