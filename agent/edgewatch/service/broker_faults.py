"""What is wrong between a connected agent and its broker, as sentences by the verdict's codes."""

from __future__ import annotations

from collections.abc import Sequence

from edgewatch.pipeline.notices import listed
from edgewatch.publish.topics import Topics
from edgewatch.service.broker import Connection
from edgewatch.service.outbox_sender import OutboxSender


def failures(
    connection: Connection, sender: OutboxSender, filters: Sequence[str], own: Topics
) -> dict[str, str]:
    found = {}
    session = connection.session if connection.connected else None
    if refused := connection.refused(filters):
        found["subscription"] = (
            f"The broker refuses to subscribe to {listed([repr(each) for each in refused])}, so those sensors"
            " are not watched; set topics to filters that it allows, or change its access rules"
        )
    if refusal := sender.refusal or (session and session.greeting_refusal):
        found["delivery"] = (
            f"Alerts do not get through to {own.events} ({refusal}); "
            "check the broker's access rules and --name"
        )
    if connection.echo and connection.echo.clash:
        found["name_clash"] = (
            f"Another agent on the broker is called {own.name!r} too; give each its own --name"
        )
    return found


def warnings(connection: Connection, sender: OutboxSender, own: Topics) -> dict[str, str]:
    found = {}
    if sender.too_large:
        found["event_too_large"] = "The last event was too large for the broker and is lost; raise its limit"
    if not (connection.connected and (session := connection.session)):
        return found
    if not session.mqtt5 and connection.echo and connection.echo.deaf:
        found["unconfirmed"] = (
            "It cannot be confirmed that alerts get through, since the broker sends nothing back from"
            f" {own.prefix}#; let this login read and write there"
        )
    if connection.refused([own.request("+")]):
        found["requests"] = f"No command can arrive: the broker refuses to subscribe to {own.request('+')}"
    if not session.retains:
        found["retain"] = "The broker retains no messages, so a new subscriber must wait for the next status"
    return found
