struct point {
    int x, y;
};

int distance_squared(struct point a, struct point b)
{
    int dx = a.x - b.x;
    int dy = a.y - b.x;

    return dx * dx + dy * dy;
}
