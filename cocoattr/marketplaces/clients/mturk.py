"""MTurk through boto3."""

import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

from cocoattr.marketplaces.clients import TIMEOUT_SECONDS, reading
from cocoattr.marketplaces.endpoints import Endpoint
from cocoattr.marketplaces.errors import Busy, Missing, Refused, Unanswered

PAGE_SIZE = 100
_one_thread = threading.Lock()


@cache
def _session() -> Any:
    import boto3

    return boto3.Session(region_name="us-east-1")


@cache
def boto_client(endpoint: Endpoint) -> Any:
    from botocore.config import Config

    if not endpoint.url:  # boto3 would fall back on production
        raise ValueError("An MTurk client needs an endpoint.")
    config = Config(
        # By default botocore sends a failed call again, SendBonus included.
        retries={"total_max_attempts": 1},
        connect_timeout=TIMEOUT_SECONDS,
        read_timeout=TIMEOUT_SECONDS,
        proxies={} if endpoint.local else None,
    )
    # Real keys are neither looked for nor shown to a local sandbox.
    keys = {"aws_access_key_id": "sandbox", "aws_secret_access_key": "sandbox"}
    with _one_thread:  # A client can be shared between threads, but a session cannot.
        return _session().client(
            "mturk", endpoint_url=endpoint.url, config=config, **(keys if endpoint.local else {})
        )


class MTurkClient:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint

    def write(self, operation: str, **params: Any) -> Any:
        from botocore import exceptions

        try:
            return getattr(boto_client(self.endpoint), operation)(**params)
        except exceptions.ClientError as error:
            problem = error.response["Error"]
            # After the first line, a signature error quotes the request with its session token.
            message = f"MTurk: {problem.get('Message') or problem.get('Code')}".splitlines()[0]
            if error.response["ResponseMetadata"]["HTTPStatusCode"] >= 500:
                raise Unanswered(message) from None
            if problem.get("Code") == "ThrottlingException":
                raise Busy(message) from None
            raise (Missing if "does not exist" in message else Refused)(message) from None
        except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError):
            raise Refused("MTurk needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.") from None
        except exceptions.BotoCoreError:
            raise Unanswered(f"MTurk did not answer at {self.endpoint.url}.") from None

    def read(self, operation: str, **params: Any) -> Any:
        return reading(lambda: self.write(operation, **params))

    def rows(self, operation: str, key: str, **params: Any) -> Iterator[dict[str, Any]]:
        """Every row of a list. Only a missing token ends it: a page may be empty."""
        while True:
            page = self.read(operation, MaxResults=PAGE_SIZE, **params)
            yield from page.get(key, [])
            if not page.get("NextToken"):
                return
            params["NextToken"] = page["NextToken"]
