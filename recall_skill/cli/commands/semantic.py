from importlib.util import find_spec

from recall_skill.cli import options
from recall_skill.cli.commands import index
from recall_skill.cli.homes import owners_homes
from tiers.home.settings import load_settings
from tiers.rails.errors import RecallError
from tiers.semantic.consult import DEFAULT_MODEL, LIBRARIES, model_folder


def command(home: options.HomeOption = None, profile: options.Profile = None) -> int:
    """Turn on search by meaning.

    Downloads the sentence model once (90 MB), then embeds this home. Needs the semantic extra.
    """
    (found,) = owners_homes("semantic", home, profile)
    settings = load_settings(found)
    if not all(map(find_spec, LIBRARIES)):
        raise RecallError("this needs the semantic extra; in recall's checkout, run: pip install '.[semantic]'")
    if not settings.semantic:
        raise RecallError("recall.toml says semantic = false; remove that line first")
    if not model_folder(found, settings):
        from tiers.semantic.model import download

        print(f"Downloaded {DEFAULT_MODEL} to {download()}.")
    return index.command(home=home, profile=profile)
