["pointcount",1,"vertexcount",1,"primitivecount",1,"topology",["pointref",["indices",[0]]],
"attributes",["pointattributes",[[["type","numeric","name","P"],["size",3,"storage","fpreal32","values",["size",3,"tuples",[[100,0,0]]]]]]],
"primitives",[[["type","Volume"],["vertex",0,"transform",[17,0,0,0,1,0,0,0,2],"res",[17,1,2],
 "voxels",["tiledarray",["compressiontypes",["raw","constant"],"tiles",[["compression",1,"data",5],["compression",0,"data",[7,8]]]]]]]]]
