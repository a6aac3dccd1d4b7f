"""The five published protocols, as recipes over the layers below."""
