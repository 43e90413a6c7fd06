// Rotations as unit quaternions, stored xyzw with the real part last. Angles are radians, by the right-hand rule.

typedef fpreal4 quat;

KB_FUNCTION fpreal3 kb_rotate(fpreal4 q, fpreal3 v) {
    fpreal3 twice = 2 * cross(q.xyz, v);
    return v + q.w * twice + cross(q.xyz, twice);
}

// The rotation `b`, then `a`.
KB_FUNCTION fpreal4 qmultiply(fpreal4 a, fpreal4 b) {
    return (fpreal4)(a.w * b.xyz + b.w * a.xyz + cross(a.xyz, b.xyz), a.w * b.w - dot(a.xyz, b.xyz));
}

// The opposite rotation.
KB_FUNCTION fpreal4 qconjugate(fpreal4 q) { return (fpreal4)(-q.xyz, q.w); }

KB_FUNCTION fpreal3 qrotate(fpreal4 q, fpreal3 v) { return kb_rotate(q, v); }

// The axis may have any length. Without one there is no rotation.
KB_FUNCTION fpreal4 qfromaxisangle(fpreal angle, fpreal3 axis) {
    bool none = axis.x == 0 && axis.y == 0 && axis.z == 0;
    return (fpreal4)(normalize(axis) * sin(angle / 2), none ? 1 : cos(angle / 2));
}

// The shortest rotation that turns the direction `from` into the direction `to`.
KB_FUNCTION fpreal4 qdihedral(fpreal3 from, fpreal3 to) {
    fpreal3 a = normalize(from), sum = a + normalize(to);
    // Built on the sum, which keeps its accuracy when the two are nearly opposite; 1 + dot(a, b) would not.
    fpreal4 q = (fpreal4)(cross(a, sum), dot(sum, sum) / 2);
    if (dot(q.xyz, q.xyz) < 1e-12f && q.w < 1) {
        q = fabs(a.x) > fabs(a.z) ? (fpreal4)(-a.y, a.x, 0, 0) : (fpreal4)(0, -a.z, a.y, 0);
    }
    return normalize(q);
}

// Turns from `a` at t = 0 to `b` at t = 1 at a steady rate, the shorter way round.
KB_FUNCTION fpreal4 qslerp(fpreal4 a, fpreal4 b, fpreal t) {
    b *= dot(a, b) < 0 ? -1 : 1;
    fpreal angle = 2 * atan2(length(a - b), length(a + b));
    if (angle == 0) return a;
    return (a * sin(angle - angle * t) + b * sin(angle * t)) / sin(angle);
}

// The matrix that does the same to row vectors.
KB_FUNCTION void qtomat3(fpreal4 q, fpreal3 out[3]) {
    out[0] = kb_rotate(q, (fpreal3)(1, 0, 0));
    out[1] = kb_rotate(q, (fpreal3)(0, 1, 0));
    out[2] = kb_rotate(q, (fpreal3)(0, 0, 1));
}
