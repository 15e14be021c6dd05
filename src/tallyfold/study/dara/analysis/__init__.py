"""From the DARA study's rows to its verdicts, tables and figures. Nothing here runs a method."""
