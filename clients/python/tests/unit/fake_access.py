"""Stands in for the reviews, and for the admission policies on callers."""


class Access:
    """Without a `user`, it answers no review and admits all. In `uses`, "" stands for all Tools."""

    def __init__(self):
        self.user, self.uses, self.asks_for_use, self.review_status = None, [], False, None
        self.reviews = []

    def answer(self, resource, query, body):
        """Return the status and the body for a POST, or None to let it through."""
        if resource.startswith("selfsubject"):
            self.reviews.append(resource)
            return self.review(body)
        return self.refusal(body) or ((201, body) if "dryRun" in query else None)

    def may_use(self, tool):
        return "" in self.uses or tool in self.uses

    def review(self, body):
        if self.user is None or self.review_status:
            return self.review_status or 404, {}
        if body["kind"] == "SelfSubjectReview":
            return 201, {"status": {"userInfo": {"username": self.user}}}
        return 201, {"status": {"allowed": self.may_use(body["spec"]["resourceAttributes"]["name"])}}

    def refusal(self, body):
        caller = body["metadata"]["annotations"].get("toolcell.dev/caller")
        tool = body["spec"].get("toolRef", {}).get("name", "")
        if self.user is None:
            return None
        if caller not in (None, self.user):
            policy, why = "toolcell-callers", f'write toolcell.dev/caller: "{self.user}"'
        elif self.asks_for_use and not self.may_use(tool):
            policy, why = "toolcell-tool-access", f'{self.user} may not use Tool "{tool}"; that takes the verb "use"'
        elif self.asks_for_use and caller is None:
            policy, why = "toolcell-tool-access", f'write toolcell.dev/caller: "{self.user}"'
        else:
            return None
        return 403, {"reason": "Forbidden", "message": f"ValidatingAdmissionPolicy '{policy}' denied request: {why}"}
