"""The horizontal layout of a top-down tree: subtrees are packed by their contours (Reingold and Tilford)."""

from collections.abc import Sequence


def compute_centers(parents: Sequence[int], widths: Sequence[float], gap: float) -> tuple[list[float], float]:
    """Each node's center from the left edge, and the total width. Nodes are in preorder."""
    children: list[list[int]] = [[] for _ in parents]
    for node, parent in enumerate(parents[1:], 1):
        children[parent].append(node)
    offsets = [0.0] * len(parents)  # from the parent's center
    contours: dict[int, list[tuple[float, float]]] = {}  # by subtree: its left and right edge at each level
    for node in reversed(range(len(parents))):
        merged: list[tuple[float, float]] = []
        for child in children[node]:
            contour = contours.pop(child)
            overlaps = (right + gap - left for (_, right), (left, _) in zip(merged, contour, strict=False))
            shift = offsets[child] = max(overlaps, default=0.0)
            merged[: len(contour)] = [
                (merged[level][0] if level < len(merged) else left + shift, right + shift)
                for level, (left, right) in enumerate(contour)
            ]
        middle = offsets[children[node][-1]] / 2 if children[node] else 0.0
        for child in children[node]:
            offsets[child] -= middle
        radius = widths[node] / 2
        contours[node] = [(-radius, radius), *((left - middle, right - middle) for left, right in merged)]
    centers = [-min(left for left, _ in contours[0])]
    for node, parent in enumerate(parents[1:], 1):
        centers.append(centers[parent] + offsets[node])
    return centers, centers[0] + max(right for _, right in contours[0])
