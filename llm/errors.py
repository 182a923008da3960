"""How a call can fail. Each asks something different of the caller."""

from ..records.errors import WhyktError


class CallFailed(WhyktError):
    """This call failed, but the model still answers others. Count it and go on."""


class ContextOverflow(CallFailed):
    """The prompt and its reply don't fit in the model's context. Cut the prompt."""


class ServerDown(WhyktError):
    """No call can succeed: a bad key, an unknown model, or a server that doesn't answer."""


class BudgetSpent(WhyktError):
    """The limit on calls, or the account's quota, is used up. Stop with what is done."""


class CallCancelled(WhyktError):
    """The run that this call belongs to was interrupted, as by Ctrl-C."""
