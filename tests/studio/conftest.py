from tests.live.sites import fresh_checkpoint, live_models, live_site  # noqa: F401
