"""The release that this library belongs to. It is here so that a project's copy has it too."""

VERSION = "0.4.0"
