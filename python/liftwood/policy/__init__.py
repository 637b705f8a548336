"""From effects to decisions: costs and budgets, and small trees of rules. See docs/decisions.md."""

from liftwood.policy.budget import describe_policy, with_policy
from liftwood.policy.readable import Condition, Rule, Rules, rules
from liftwood.policy.tree import policy_tree

__all__ = ["Condition", "Rule", "Rules", "describe_policy", "policy_tree", "rules", "with_policy"]
