import sys
from importlib.util import find_spec

from recall_skill.cli import options
from recall_skill.cli.commands import index
from recall_skill.cli.homes import owners_homes
from tiers.home.settings import load_settings
from tiers.rails.errors import RecallError
from tiers.semantic.consult import DEFAULT_MODEL, model_folder
from tiers.semantic.reranker_files import EXTRA_LIBRARIES, RERANKER


def command(home: options.HomeOption = None, profile: options.Profile = None) -> int:
    """Turn on search by meaning, and the reranker.

    Downloads the sentence model and the reranker once (90 MB each), then embeds this home. Needs the semantic extra.
    """
    (found,) = owners_homes("semantic", home, profile)
    settings = load_settings(found)
    if not all(map(find_spec, EXTRA_LIBRARIES)):
        raise RecallError("this needs the semantic extra; in recall's checkout, run: pip install '.[semantic]'")
    if not settings.semantic:
        raise RecallError("recall.toml says semantic = false; remove that line first")
    from tiers.semantic.model import download
    from tiers.semantic.reranker_install import install_reranker, reranker_loads

    if not model_folder(found, settings):
        print(f"Downloaded {DEFAULT_MODEL} to {download()}.")
    if not reranker_loads():
        try:
            print(f"Built {RERANKER} in {install_reranker()}.")
        except RecallError as error:
            if not settings.semantic_model:
                raise
            # Whoever names a model of their own may have no network, and the embedding needs none.
            print(f"Going on without the reranker: {error}", file=sys.stderr)
    return index.command(home=home, profile=profile)
