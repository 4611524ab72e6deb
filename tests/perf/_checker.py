"""Checks an order against the expected one. The mutation benchmark mutates this file."""

import json


def parse(text):
    start, end = text.find("{"), text.rfind("}")
    if start < 0 or end < start:
        return None
    try:
        order = json.loads(text[start : end + 1])
    except ValueError:
        return None
    return order if isinstance(order, dict) else None


def normal(text):
    words = text.lower().replace("-", " ").split()
    return " ".join(word for word in words if word not in ("the", "a"))


def same_text(given, wanted):
    return isinstance(given, str) and normal(given) == normal(wanted)


def same_price(given, wanted):
    if isinstance(given, bool) or not isinstance(given, (int, float)):
        return False
    return abs(given - wanted) <= 0.005


def same_item(given, wanted):
    if not isinstance(given, dict) or set(given) != {"name", "count", "price"}:
        return False
    if type(given["count"]) is not int or given["count"] <= 0:
        return False
    if given["count"] != wanted["count"]:
        return False
    return same_text(given["name"], wanted["name"]) and same_price(given["price"], wanted["price"])


def same_items(given, wanted):
    if not isinstance(given, list) or len(given) != len(wanted):
        return False
    used = []
    for item in wanted:
        found = False
        for index, other in enumerate(given):
            if index not in used and same_item(other, item):
                used.append(index)
                found = True
                break
        if not found:
            return False
    return True


def total(items, express):
    amount = 0.0
    for item in items:
        amount += item["count"] * item["price"]
    if amount < 50:
        amount += 4.5
    if express:
        amount = amount * 1.1
    return round(amount, 2)


def valid_date(text):
    if not isinstance(text, str):
        return False
    parts = text.split("-")
    if len(parts) != 3 or not all(part.isdigit() for part in parts):
        return False
    year, month, day = (int(part) for part in parts)
    return year >= 2020 and 1 <= month <= 12 and 1 <= day <= 31


def score(task, candidate):
    order, wanted = parse(candidate), task["wanted"]
    if order is None:
        return False
    for field in ("customer", "date", "items", "total"):
        if field not in order:
            return False
    if any(field not in ("customer", "date", "items", "total", "express") for field in order):
        return False
    if not same_text(order["customer"], wanted["customer"]):
        return False
    if not valid_date(order["date"]) or order["date"] > wanted["date"]:
        return False
    express = order.get("express", False)
    if express is not wanted["express"]:
        return False
    if not same_items(order["items"], wanted["items"]):
        return False
    return same_price(order["total"], total(wanted["items"], express))
