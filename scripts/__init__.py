"""The `uavradio` command, one file a subcommand. It is installed as `uavradio_cli`."""
