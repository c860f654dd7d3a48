from collections import deque

queue = deque([1, 2])
queue.append(3)
queue.appendleft(0)
assert (list(queue), len(queue), queue[0], queue[-1], 2 in queue) == ([0, 1, 2, 3], 4, 0, 3, True)
assert (queue.popleft(), queue.pop()) == (0, 3)
queue.extendleft("ab")
queue.extend(range(2))
order = []
while queue:
    order.append(queue.popleft())
assert order == ["b", "a", 1, 2, 0, 1]

window = deque(range(5), maxlen=2)
window.appendleft(9)
assert (list(window), window.maxlen, list(deque("a", 0))) == ([9, 3], 2, [])
window.clear()
assert not window and not isinstance(window, list)
