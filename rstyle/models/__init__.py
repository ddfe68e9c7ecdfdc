"""The public models. Each is a short recipe that combines the layers below."""
