"""What fetching ahead needs to know: which calls will be made, and with which arguments."""
