#bind parm gain float2 val={1, 0}

float scaled(float value) { return lerp(@gain.y, @gain.x, value); }
